-- A script's global table. Each script has its own, and prints to its own output.
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local plain = require "perf.runtime.plain"

local globals = {}

---A script's `os.exit` ends the script, not the process, so that its output is finished or removed.
---@param code? boolean|integer
local function exit_script(code)
  local status = math.tointeger(code) or (code == false and 1 or 0)
  error(failure.new("the script exited with status " .. status, status))
end

---The functions that depend on where the output goes.
---@param output file*
---@return table<string, function>
local function writers_to(output)
  return {
    print = core.printing.print_to(output),
    write = core.printing.write_to(output == io.output() and io.output or output),
    output = io.output,
  }
end

---The output is not known until the command line has been read. Until then a script has stand-ins, which wait for
---that and then give way to the real functions.
---@param context perf.Context
---@param homes table<string, table> the table that holds each of those functions
local function install_writers(context, homes)
  local stand_ins, writers = {}, nil
  local function connect()
    context:await_settings()
    writers = writers_to(context.output)
    for name, home in pairs(homes) do
      if home[name] == stand_ins[name] then home[name] = writers[name] end
    end
    return writers
  end
  for name, home in pairs(homes) do
    stand_ins[name] = function(...) return (writers or connect())[name](...) end
    home[name] = stand_ins[name]
  end
  if not context.top_level then connect() end
end

---@param context perf.Context
---@return table<string, any>
function globals.new(context)
  local own = plain(_G)
  own._G, own.io, own.os = own, plain(io), plain(os)
  own.arg = { [0] = context.path, table.unpack(context.settings.args or {}) }
  own.os.exit = exit_script
  install_writers(context, { print = own, write = own.io, output = own.io })

  -- The helpers of perf's own scripting are there for a script that asks.
  return setmetatable(own, {
    __index = function(_, name)
      own[name] = require("perf.runtime.compat.helpers")[name]
      return rawget(own, name)
    end,
  })
end

return globals
