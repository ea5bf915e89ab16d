# Two leaders and the follower, on the embedded log. docs/parties.md has the commands.
name: three
blocks: { size: 100 }
leaders:
  publisher:
    output: out/{name}/{job}/publisher
  telecom:
    output: out/{name}/{job}/telecom
follower:
  output: out/{name}/{job}/advertiser
