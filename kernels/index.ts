// The loops over every byte of a record, in AssemblyScript. `src/base/kernel.ts` runs them. Each takes only what is
// plain, and leaves all else to the general code, whose result it must equal. Each may touch 16 bytes beyond its data.

export { gather, shift, sizeOfPicks } from './bytes';
export { scanRow } from './cells';
export { featuresEnd, writeFeatures } from './features';
export { exampleKeys, lineKeys, objectKeys } from './keys';
export { endOfLine } from './lines';
export { encodeIds, encodeNumbers, printIds, printNumbers } from './lists';
export { rowsEnd, writeRows } from './rows';
