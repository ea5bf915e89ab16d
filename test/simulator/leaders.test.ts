import { leadersScenario } from './leaders-scenario.ts';
import { testSeeds } from './seeds.ts';

testSeeds('two to four parties get the ids that all of them have', leadersScenario, 16);
