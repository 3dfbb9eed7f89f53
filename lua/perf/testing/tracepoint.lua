return require "perf.format.tracepoint"
