-- What the specs that record Python programs share.
local json = require "dkjson"
local recording = require "recording"
local support = require "support"

local python = { SYSTEM = "/usr/bin/python3" }

-- The system's interpreter, and those of PERFSCRIPT_PYTHONS, which has paths with spaces between.
function python.all()
  local paths = { python.SYSTEM }
  for path in (os.getenv "PERFSCRIPT_PYTHONS" or ""):gmatch "%S+" do paths[#paths + 1] = path end
  return paths
end

-- A folder with scenes.py, and with this code as app.py.
function python.folder(code)
  local folder = support.scratch()
  support.write(folder .. "/scenes.py", support.read(support.data "python/scenes.py"))
  support.write(folder .. "/app.py", "import os, sys, threading, time; from scenes import *\n" .. (code or ""))
  return folder
end

-- Runs shell commands beside such an app. `gil WORDS...` records with gil.lua, and `python` is the system's.
-- `running COMMAND...` starts one as $target, which is killed at the end, and waits for it to make the file `ready`.
-- Returns the report, what was printed as JSON, and the whole result.
function python.run(commands, code, folder)
  folder = folder or python.folder(code)
  local result = recording.must(([[
    export PYTHONDONTWRITEBYTECODE=1 LC_ALL=C.UTF-8; python=%s
    gil() { perfscript record -q -s gil --report report.json "$@"; }
    running() { rm -f ready; setsid "$@" & target=$!; targets="$targets -$target"; trap 'kill -9 $targets' EXIT
      await test -e ready; }
    %s]]):format(python.SYSTEM, commands), folder)
  local path = folder .. "/report.json"
  return support.exists(path) and json.decode(support.read(path)), json.decode(result.stdout), result
end

function python.row(rows, key, value)
  for _, row in ipairs(rows) do
    if row[key] == value then return row end
  end
  error(("no row has the %s %s in %s"):format(key, value, json.encode(rows)), 2)
end

-- The GIL that was contended longest.
function python.busiest(report)
  return report.gils[1]
end

python.CULPRIT_LINE = select(2, support.read(support.data "python/scenes.py"):match "(.-)# CULPRIT":gsub("\n", "")) + 1

-- Checks a report against the facts that scenes.stall() gave, which bracket the truth however busy the machine is.
function python.has_the_stall(assert, report, facts, accuracy)
  local hold = python.row(report.stalls, "func", "culprit")
  assert.matches("stall;handler;parse;culprit$", hold.stack)
  assert.same({ python.CULPRIT_LINE, "heartbeat", accuracy }, { hold.line, hold.victims, hold.accuracy })
  assert.matches("scenes.py$", hold.file)
  assert.equal("MainThread", hold.name)
  if accuracy ~= "exact" then return hold end
  assert.is_true(hold.duration_ms >= 150 and hold.duration_ms <= facts.between_naps_ms)
  local victim = python.row(report.threads, "name", "heartbeat")
  assert.is_true(victim.longest_wait_ms > 0 and victim.longest_wait_ms <= facts.longest_nap_ms)
  return hold
end

return python
