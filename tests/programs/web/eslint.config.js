import js from "@eslint/js";

// `tsc` knows the browser's names, and finds those that are undefined.
export default [js.configs.recommended, { rules: { "no-undef": "off" } }];
