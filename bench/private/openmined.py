"""Prints the size of the intersection of two files of ids, by openmined.psi from the folder that is named first."""
import sys

folder, *files = sys.argv[1:]
sys.path.insert(0, folder)
import private_set_intersection.python as psi

served, asked = (open(file).read().split()[1:] for file in files)
server = psi.server.CreateWithNewKey(True)
client = psi.client.CreateWithNewKey(True)
setup = server.CreateSetupMessage(1e-9, len(asked), served, psi.DataStructure.RAW)
print(len(client.GetIntersection(setup, server.ProcessRequest(client.CreateRequest(asked)))))
