local streams = require "streams"
local support = require "support"

local function packed(program, path)
  return streams.save(support.must({ program, "-c", path }).stdout)
end

for _, program in ipairs { "gzip", "xz", "zstd" } do
  describe("a recording that " .. program .. " compressed", function()
    for _, name in ipairs { "spin-mixed", "spin-pipe" } do
      local plain = support.data("recordings/" .. name .. ".data")

      it("prints as " .. name .. " does, from a file, a pipe or two streams in a row", function()
        support.need(pending, program)
        local wanted, bytes = support.output(plain), support.read(plain)
        assert.equal(wanted, support.output(packed(program, plain)))
        assert.equal(wanted, support.must(("%s -c %s | %s -"):format(program, plain, support.perfscript)).stdout)
        local halves = support.must { program, "-c", streams.save(bytes:sub(1, 999)), streams.save(bytes:sub(1000)) }
        assert.equal(wanted, support.output(streams.save(halves.stdout)))
      end)

      it("says that " .. name .. " is cut or damaged", function()
        support.need(pending, program)
        local bytes = support.read(packed(program, plain))
        assert.matches("cut", support.run(streams.save(bytes:sub(1, #bytes // 2))).stderr)
        local damaged = support.run(streams.save(bytes:sub(1, #bytes // 2), "damage", bytes:sub(#bytes // 2 + 7)))
        assert.equal(1, damaged.status)
        assert.not_equal("", damaged.stderr)
      end)
    end

    it("is told from a compressed archive", function()
      support.need(pending, program, "tar")
      local folder = support.scratch()
      support.must("touch perf.data && tar cf all.tar perf.data", folder)
      assert.matches("is a tar archive", support.run(packed(program, folder .. "/all.tar")).stderr)
    end)
  end)
end
