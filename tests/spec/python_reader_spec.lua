-- The reader of Python's memory: its offsets, and the profiles that it gives.
local python = require "python"
local support = require "support"

local function numbers(text)
  local found = {}
  for name, value in text:gmatch "(%S+)%s(%d+)" do found[name] = tonumber(value) end
  return found
end

local function offsets_in_headers(path)
  local include = support.must({ path, "-c", "import sysconfig; print(sysconfig.get_path('include'), end='')" }).stdout
  if not support.exists(include .. "/Python.h") then return nil end
  local program = support.scratch() .. "/layout"
  support.must { "cc", "-w", "-I" .. include, "-I" .. include .. "/internal", "-I" .. include .. "/internal/mimalloc",
    "-o", program, support.data "python/layout.c" }
  return numbers(support.must({ program }).stdout)
end

local function offsets_in_use(path)
  local script = support.script [[
    for name, offset in pairs(assert(require("perf.core").python.layout(tonumber(os.getenv "PID")))) do
      print(name, offset)
    end]]
  -- A parent is a child's to read only where Yama is off; the other way round always works.
  local _, _, result = python.run(([[
    %s -c 'import ctypes, os, sys; ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_long(-1))
sys.exit(os.system("PID=%%d perfscript -s %s" %% os.getpid()) and 1)']]):format(path, script))
  return numbers(result.stdout)
end

-- The weights of folded stacks, by stack, and their sum.
local function profile(words, code)
  local _, _, result = python.run("perfscript record -q -s stackcollapse " .. words, code)
  local weights, total = {}, 0
  for stack, weight in result.stdout:gmatch "([^\n]*) (%d+)\n" do
    weights[stack], total = tonumber(weight), total + tonumber(weight)
  end
  return weights, total, result
end

local function weight_of(weights, pattern)
  local sum = 0
  for stack, weight in pairs(weights) do sum = sum + (stack:find(pattern) and weight or 0) end
  return sum
end

describe("the reader of Python processes", function()
  before_each(function() support.need(pending, python.SYSTEM) end)

  for _, path in ipairs(python.all()) do
    it("uses the offsets of the headers of " .. path, function()
      local expected = offsets_in_headers(path)
      if not expected then return pending "needs the interpreter's headers" end
      local used = offsets_in_use(path)
      for name, offset in pairs(expected) do assert.equal(offset, used[name], name) end
    end)

    -- Stacks tear only while the program and the recorder run at once, so a busy machine passes more easily.
    it("gives next to no stacks that never existed, even of calls that take a microsecond, on " .. path, function()
      local weights = profile(("-F 4000 -- %s %s 0.5"):format(path, support.data "python/brief.py"))
      local real, torn = 0, 0
      for stack, weight in pairs(weights) do
        local root, calls = stack:match "^[^;]*;(.-)(%f[%w][a-e]%d.*)$"
        local whole = calls and ("?1;?2;?3"):gsub("%?", calls:sub(1, 1))
        if calls and root == "<module>;" and whole:sub(1, #calls) == calls then
          real = real + weight
        elseif calls then
          torn = torn + weight
        end
      end
      assert.is_true(real > 100e6 and torn < real / 50, ("%d of %d"):format(torn, real))
    end)

    it("has the lines of a long function, of generators and of __init__ on " .. path, function()
      local code = "class Thing:\n  def __init__(self): crunch(0.001, time.thread_time)\n" -- lines 2 and 3
        .. "def things():\n  for _ in range(150): yield Thing()\n" -- 4 and 5
        .. "def long():\n" .. ("  x = [len('a'),\n\n    2]\n"):rep(200) .. ("\n"):rep(300) -- 6 to 906
        .. "  list(things())\nlong()"
      local _, _, result = profile("-- " .. path .. " app.py", code)
      local lines = support.lua([[perf.on("python:stack", function(e)
        local names = {}
        for _, frame in ipairs(e.callchain) do
          names[#names + 1] = frame.name:match "[^.]*$" .. ":" .. (frame.line or "?")
        end
        if names[1] and names[1]:find "^crunch" then print(table.concat(names, " ", 2)) end
      end)]], result.data)
      local whole = select(2, lines:gsub("__init__:3 things:5 long:907 <module>:908\n", ""))
      assert.is_true(whole > 0 and whole >= 0.95 * #support.lines(lines), lines)
    end)
  end

  it("weighs functions by their CPU time, with the GIL or without, and leaves out sleep", function()
    local weights, _, result = profile("-- $python app.py", [[
import hashlib
def long(): crunch(0.6, time.thread_time)
def short(): crunch(0.2, time.thread_time)
def hashes(data=bytes(1 << 20)):
    while time.thread_time() < 0.4: hashlib.sha512(data)
def sleeps(): time.sleep(0.5)
together(lambda: (long(), short()), hashes, sleeps)]])
    for name, ms in pairs { long = 600, short = 200, hashes = 400, sleeps = 0 } do
      assert.near(ms, weight_of(weights, ";" .. name) / 1e6, 40 + ms / 5, name)
    end
    support.need(pending, "recording")
    assert.is_nil(support.output("-s", "stackcollapse", "--native", result.data):find ";long")
  end)

  it("marks a stack that is too deep", function()
    local _, _, result = profile("-- $python app.py", [[
sys.setrecursionlimit(5000)
def dive(n): return dive(n - 1) if n else crunch(0.3, time.thread_time)
dive(2000)]])
    local printing = 'perf.on("python:stack", function(e) print(#e.callchain, e.callchain.truncated) end)'
    assert.matches("1024\ttrue", support.lua(printing, result.data))
  end)

  it("profiles Python where perf events are forbidden", function()
    local _, _, result = python.run("refusing all=1 perfscript record -q -s stackcollapse -- $python app.py",
      "crunch(0.3, time.thread_time)")
    assert.matches("<module>;crunch", result.stdout)
  end)
end)
