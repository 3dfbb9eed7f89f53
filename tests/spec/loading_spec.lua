local support = require "support"

local RECORDING = support.data "recordings/spin-mixed.data"

describe("require", function()
  it("takes a module's source over its bytecode once the two differ", function()
    local folder = support.scratch()
    local source = support.lua('io.write(io.open(package.searchpath("perf.sqlite", package.path)):read "a")', RECORDING)
    local code = ('package.path = "%s/?.lua;" .. package.path print(require "perf.sqlite" == "edited")'):format(folder)
    assert(os.execute(("mkdir -p '%s/perf'"):format(folder)))
    for text, is_edited in pairs { [source] = false, ['do return "edited" end ' .. source] = true } do
      support.write(folder .. "/perf/sqlite.lua", text)
      assert.equal(("%s\n"):format(is_edited), support.lua(code, RECORDING))
    end
  end)

  it("loads a module that is written in C", function()
    assert.equal("directory\n", support.lua('print(require("lfs").attributes("/", "mode"))', RECORDING))
  end)
end)
