import { render } from 'preact';
import { JobView } from './job-view.tsx';
import { JobsView } from './jobs-view.tsx';

/* The routes: `#/NAMESPACE/NAME/JOB/ROLE` is a job, and anything else the list. */

/** How far down each entry of the browser's history was left. The browser would scroll before the view is there. */
const positions = new Map<number, number>();
let entry = 0;

function route(): void {
  positions.set(entry, scrollY);
  const known: unknown = history.state;
  entry = typeof known === 'number' ? known : Math.random();
  history.replaceState(entry, '');

  const [, path] = /^#\/((?:[\w-]+\/){3}[\w-]+)$/.exec(location.hash) ?? [];
  render(path ? <JobView key={path} path={path} /> : <JobsView />, document.body);
  scrollTo(0, positions.get(entry) ?? 0);
}

history.scrollRestoration = 'manual';
addEventListener('hashchange', route);
route();
