const { configs } = require("@eslint/js");

const ONLY_WHAT_IS_INLINED = "perf.asset inlines only `import { a } from` and `export` before one declaration";

module.exports = [configs.recommended, {
  rules: {
    "no-undef": "off", // the type check knows the browser's names
    "eqeqeq": "error",
    "max-len": ["error", 120],
    "no-shadow": "error",
    "no-var": "error",
    "prefer-const": ["error", { destructuring: "all" }],
    "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => (
      { property, message: "Text from a recording must stay text." }))],
    "no-restricted-syntax": ["error", ...[
      "ImportDefaultSpecifier", "ImportNamespaceSpecifier", "ImportExpression", "ExportDefaultDeclaration",
      "ExportAllDeclaration", "ExportSpecifier", "ExportNamedDeclaration > VariableDeclaration[kind='let']",
      "ExportNamedDeclaration > VariableDeclaration[declarations.length>1]",
    ].map((selector) => ({ selector, message: ONLY_WHAT_IS_INLINED }))],
  },
}];
