/*
 * The Python stacks of threads that are off their CPUs. A thread's CPU time changes when it leaves
 * one, so its stack is read once after each change. The scheduler's events then tell whether it was
 * off the CPU at that moment, and for how long.
 */
#pragma once

#include "python/process.h"

void sample_parked_threads(struct process *process);
