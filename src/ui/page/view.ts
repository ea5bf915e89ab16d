/** One screen of the dashboard. */
export interface View {
  readonly title: string;
  readonly element: HTMLElement;
  /** Fetches the news, and returns what shows it. The user may have left in between. */
  fetch(): Promise<() => void>;
}
