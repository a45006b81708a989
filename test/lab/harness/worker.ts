// Prepares each vitest worker that runs a lab.
import koffi from 'koffi';

// Linux shares the CPU among sessions (sched(7), autogroup), and every program in a lab has its own. All workers
// together would get no more than one such program, though they are the labs' clients and pods.
koffi.load('libc.so.6').func('int setsid()')();

// A worker whose vitest has ended would otherwise live on, and its lab with it.
process.once('disconnect', () => process.kill(process.pid, 'SIGKILL'));
