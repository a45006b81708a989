import pino from 'pino';

/** MetalLB's level names. */
export const LOG_LEVELS = ['all', 'debug', 'info', 'warn', 'error', 'none'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

export interface LogMethod {
  (message: string): void;
  (fields: object, message: string): void;
}

export type Logger = Readonly<Record<'debug' | 'info' | 'warn' | 'error', LogMethod>>;

/** One JSON object a line on standard output. */
export function createLogger(level: LogLevel): Logger {
  return pino(
    {
      level: { all: 'debug', debug: 'debug', info: 'info', warn: 'warn', error: 'error', none: 'silent' }[
        level
      ],
      base: null,
      timestamp: () => `,"ts":"${new Date().toISOString()}"`,
      formatters: { level: (label) => ({ level: label }) },
    },
    pino.destination({ sync: true }),
  );
}
