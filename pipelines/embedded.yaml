# Both parties on the embedded log: no broker is needed. `npm start` runs this one.
name: quickstart
blocks: { size: 100 }
leader:
  output: out/{name}/{job}/leader
follower:
  output: out/{name}/{job}/follower
