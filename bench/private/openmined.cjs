// Prints the size of the intersection of two files of ids, by @openmined/psi.js from the folder that is named first.
const { readFileSync } = require('node:fs');

const [folder, ...files] = process.argv.slice(2);
const [served, asked] = files.map((file) => readFileSync(file, 'utf8').trim().split('\n').slice(1));

void require(require.resolve('@openmined/psi.js', { paths: [folder] }))().then((psi) => {
  const server = psi.server.createWithNewKey(true);
  const client = psi.client.createWithNewKey(true);
  const setup = server.createSetupMessage(1e-9, asked.length, served, psi.dataStructure.Raw);
  console.log(client.getIntersection(setup, server.processRequest(client.createRequest(asked))).length);
});
