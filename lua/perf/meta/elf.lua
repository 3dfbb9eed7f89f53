---@meta

---@class perf.core
---@field elf perf.core.elf

---What there is to set probes on in an ELF file.
---@class perf.core.elf
---Given `name`, the path as its process sees it under the folder `root`, it looks for a debug file too.
---@field open fun(path: string, name?: string, root?: string): perf.Elf?

---@class perf.Elf
---@field describe fun(self: perf.Elf): perf.ElfDescription
---@field has_section fun(self: perf.Elf, name: string): boolean
---@field has_symbol fun(self: perf.Elf, glob: string): boolean one that it defines or imports, as it is linked
---@field read fun(self: perf.Elf, offset: integer, size: integer): string
---@field exits fun(self: perf.Elf, offset: integer, size: integer): perf.Exit[]?
---@field stores fun(self: perf.Elf, offset: integer, size: integer): perf.Store[]?
---@field functions fun(self: perf.Elf, name_or_glob: string): perf.ElfFunction[] once for each table that has them
---@field variable fun(self: perf.Elf, name: string): integer? its address
---@field signature fun(self: perf.Elf, address: integer): perf.Signature?
---@field usdts fun(self: perf.Elf): perf.Usdt[]

---@class perf.ElfDescription
---@field machine integer
---@field word_size integer
---@field has_symbols boolean more than those that it exports
---@field is_program boolean and not a library
---@field needed string[]
---@field rpath string[]
---@field runpath string[]

---See engine/symbols/probe_target.h.
---@class perf.ElfFunction
---@field name string
---@field symbol string
---@field address integer
---@field offset? integer in the file; nil for an indirect function whose code is not known
---@field size integer 0 if it is not known
---@field is_exact boolean
---@field is_old_version boolean
---@field is_clone boolean
---@field is_piece boolean
---@field is_indirect boolean

---See engine/arch/exits.h.
---@class perf.Exit
---@field at integer
---@field is_return boolean
---@field target? integer of a direct jump

---See engine/arch/exits.h.
---@class perf.Store
---@field at integer
---@field value integer
---@field pointer integer

---See engine/symbols/signature.h.
---@class perf.Signature
---@field [integer] perf.Parameter
---@field result perf.Parameter
---@field has_own_convention boolean
---@field is_c boolean
---@field is_also_inlined boolean

---@class perf.Parameter
---@field kind "void"|"signed"|"unsigned"|"pointer"|"string"|"float"|"other"
---@field size integer
---@field name? string
---@field register? integer
---@field constant? integer

---@class perf.Usdt
---@field provider string
---@field name string
---@field arguments string
---@field address integer
---@field offset? integer in the file
---@field semaphore? integer its offset in the file
