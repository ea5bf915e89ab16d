/** A job's states, in the order in which it passes them. It can go to `Failed` from any but `Finished`. */
export const JOB_STATES = ['Init', 'Processing', 'Ready', 'Finished', 'Failed'] as const;
export type JobState = (typeof JOB_STATES)[number];

export function isOver(state: JobState): boolean {
  return state === 'Finished' || state === 'Failed';
}
