import * as z from 'zod';
import type { Role } from '../../base/roles.ts';
import { cellsOf } from '../../config/attribution.ts';
import { parseDuration } from '../../config/duration.ts';
import type { JobLog } from '../../job/job-log.ts';
import { type Expression, formatExpression, parseExpression, SAME_ID } from '../../join/attribution/expression.ts';
import type { MessageFormat } from '../../protocol/raw.ts';
import { EXAMPLE_ID, ID_NORMALIZATIONS, type IdNormalization } from '../../records/schema/schema.ts';

/** How a job joins, from the terms in its ledger, for reports that have no pipeline file. */
export interface JoinRules {
  /** None where the attribution joiner is used, which has no window. */
  readonly maxMatchingWindow: number | undefined;
  readonly reconciles: boolean;
  /** `join.on`, where it is more than equal ids. */
  readonly expression: string | undefined;
  readonly attribution: Attribution | undefined;
  readonly normalizeIds: readonly IdNormalization[];
  /** Which of several keys those steps are for. */
  readonly key?: string;
  /** A record's partition follows from its id. */
  readonly isPlacedById: boolean;
  readonly messageFormat: MessageFormat;
}

/** The rules of a job that has `join.on` or `join.maxConversionDelay`. */
export interface Attribution {
  readonly on: Expression;
  readonly delayMs: number;
  /** What each side's cells are. */
  readonly columns: Record<Role, readonly string[]>;
}

export function joinRulesOf({ role, created: { terms } }: JobLog): JoinRules {
  const text = (key: string): string | undefined =>
    key in terms ? z.string().parse(JSON.parse(terms[key])) : undefined;
  const on = text('join.on');
  const hasWindow = on === undefined && text('join.duplicates') !== 'all';
  return {
    maxMatchingWindow: hasWindow ? Number(terms['join.maxMatchingWindow']) : undefined,
    reconciles: terms['join.reconcile'] === 'true',
    expression: on === formatExpression(SAME_ID) ? undefined : on,
    attribution: on ? attributionOf(on, text('join.maxConversionDelay'), text('join.negatives.filter')) : undefined,
    normalizeIds: ID_NORMALIZATIONS.filter((step) => terms['join.normalizeIds'].includes(step)),
    isPlacedById: (text('join.partitionBy') ?? EXAMPLE_ID) === EXAMPLE_ID,
    messageFormat: text(`${role}.messageFormat`) === 'json' ? 'json' : 'tfexample',
  };
}

function attributionOf(expression: string, delay = '', filter?: string): Attribution {
  const on = parseExpression(expression);
  const columns = cellsOf({ on, negatives: { rate: 1, filter: filter ? parseExpression(filter) : undefined } });
  return { on, delayMs: parseDuration(delay) ?? Infinity, columns };
}
