-- With no script, the command line prints what `perf script` prints.
local core = require "perf.core"
local failure = require "perf.runtime.failure"

local CHUNK_SIZE = 1 << 16

local text = {}

text.options = {
  { "-F --fields", argument = "[TYPE:]LIST", many = true, help = "the fields of a line; +x,-y edits the default" },
  { "--ns", help = "show times to the nanosecond" },
  { "--reltime", help = "show times since the first line" },
  { "--deltatime", help = "show times since the line before" },
  { "-L --Latency", help = "shorten names and CPUs" },
  { "-G --hide-call-graph", help = "show the ip in place of the callchain" },
  { "--stop-bt", argument = "SYMBOLS", help = "end callchains at these functions" },
  { "--full-source-path", help = "show the whole path in srcline" },
  { "--header", help = "start with the recording's header" },
  { "--header-only", help = "show the header alone" },
  { "-I --show-info", help = "add topology and caches to the header" },
  { "--show-task-events", help = "show fork, comm and exit records" },
  { "--show-mmap-events", help = "show mmap records" },
  { "--show-switch-events", help = "show context switch records" },
  { "--show-namespace-events", help = "show namespace records" },
  { "--show-cgroup-events", help = "show cgroup records" },
  { "--show-lost-events", help = "show where events were lost" },
  { "--show-round-events", help = "show round markers, with all events in the order written" },
  { "--show-bpf-events", help = "show BPF and ksymbol records" },
  { "--show-text-poke-events", help = "show changes to the kernel's code" },
  { "--no-itrace", help = "ignored: hardware traces are never decoded" },
}

local function check_written(is_written, why)
  if not is_written then failure.raise("cannot write the output: " .. why) end
end

---A function that writes text, and whether that shows at once.
local function writer(output, live)
  local escape = core.system.terminal(output) and require("perf.escape").terminal
  local at_once = escape or live
  return function(chunk)
    check_written(output:write(escape and chunk:gsub("[^\t\n]+", escape) or chunk))
    if at_once then check_written(output:flush()) end
  end, at_once
end

local function print_counts(session, write)
  local counts = require "perf.runtime.compat.counts"(session)
  local title = ("%3s %8s %15s %15s %15s %15s EVENT\n"):format("CPU", "THREAD", "VAL", "ENA", "RUN", "TIME")
  for e, f in session:records() do
    if e.kind == "stat" then
      counts:add(e, f)
    elseif e.kind == "stat_round" then
      write(title)
      title = ""
      for _, event in ipairs(session.events) do
        for _, count in ipairs(counts:take(event)) do
          write(("%3d %8d %15d %15d %15d %15d %s\n"):format(
            count.cpu, count.thread, count.value, count.enabled, count.running, f.time, event.name))
        end
      end
    end
  end
end

---@param printer perf.Printer
---@param chunk_size integer how much text is worth gathering
---@param deliver fun() empties the printer
local function print_events(printer, chunk_size, deliver)
  repeat
    local ok, result = pcall(printer.fill, printer, chunk_size)
    deliver()
    if not ok then failure.raise(tostring(result)) end
  until not result
  if printer:guest_samples() > 0 then
    local warning = ("%d samples of guests are left out of the text; scripts get them"):format(printer:guest_samples())
    require("perf.cli.messages").warn { warning }
  end
end

---@param session perf.Session
---@param options table the values of `text.options`, `inline` and `live`
---@param output file*
function text.run(session, options, output)
  local write, at_once = writer(output, options.live)
  if options.header or options.header_only then write(require "perf.cli.header"(session, options.show_info)) end
  if options.header_only then return end
  if session.header.features[require("perf.format.abi").FEATURE.STAT] then return print_counts(session, write) end

  local printer, why, is_usage = core.text.printer(session, options)
  if not printer then error(failure.new(why, is_usage and 2 or 1)) end
  if at_once then return print_events(printer, 1, function() write(printer:take()) end) end
  output:setvbuf "no" -- a buffer would only copy the chunks once more
  print_events(printer, CHUNK_SIZE, function() check_written(printer:write_to(output)) end)
end

return text
