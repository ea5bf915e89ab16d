// The loops over every byte of a CSV file, in AssemblyScript. `src/base/kernel.ts` runs them. Each takes only what is
// plain, and leaves all else to the general code, whose result it must equal. Each may touch 16 bytes beyond its data.

export { scanRow } from './cells';
export { featuresEnd, writeFeatures } from './features';
export { endOfLine } from './lines';
