/** The part of Lambda's context that twinbox calls. */
export interface LambdaContext {
  getRemainingTimeInMillis(): number;
}

export interface BatchEvent {
  readonly Records: readonly unknown[];
}

/** Lambda reads it only where the mapping has `ReportBatchItemFailures`. */
export interface BatchResult {
  readonly batchItemFailures: { itemIdentifier: string }[];
}

export type BatchHandler = (event: BatchEvent, context: LambdaContext) => Promise<BatchResult>;
