import js from '@eslint/js';
import nx from '@nx/eslint-plugin';
import { defineConfig } from 'eslint/config';
import jest from 'eslint-plugin-jest';
import globals from 'globals';
import ts from 'typescript-eslint';
import structure from './scripts/lint/structure.config.js';

// The tutorial's applications have dependencies of their own, and are compiled by `npm run test:packages`.
const source = [
  '{apps,libs,tools}/*/src/**/*.ts',
  'examples/invoicing/src/**/*.ts',
  'libs/tools/web/**/*.{ts,tsx}',
  'bench/src/**/*.ts',
];

const mayImport = {
  bus: [],
  ingress: ['bus'],
  freight: ['bus', 'freight'],
  tooling: ['bus', 'tooling'],
  app: ['bus', 'ingress', 'freight', 'tooling'],
  e2e: ['bus', 'ingress', 'freight', 'tooling'],
};

const boundaries = (allow) => [
  'error',
  {
    allow,
    depConstraints: Object.entries(mayImport).map(([tag, allowed]) => ({
      sourceTag: `type:${tag}`,
      onlyDependOnLibsWithTags: allowed.map((other) => `type:${other}`),
    })),
  },
];

export default defineConfig(
  {
    ignores: [
      '**/dist',
      '**/node_modules',
      '**/generated',
      '.nx',
      '.waybill',
      'coverage',
      'e2e/upgrade/fixtures',
    ],
  },
  js.configs.recommended,
  ts.configs.recommended,
  {
    plugins: { '@nx': nx },
    languageOptions: { globals: globals.node },
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: {
      '@nx/enforce-module-boundaries': boundaries(['@waybill/harness', '@waybill/servers']),
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
      eqeqeq: ['error', 'smart'],
    },
  },
  {
    files: source,
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: {
      parserOptions: {
        project: ['./tsconfig.json', './libs/tools/web/tsconfig.json'],
        tsconfigRootDir: import.meta.dirname,
      },
    },
    rules: {
      '@nx/enforce-module-boundaries': boundaries([]),
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-non-null-assertion': 'error',
    },
  },
  // The benchmark's peers may not be installed, so their code gets the rules that need no types.
  {
    files: ['bench/peers/src/*.ts'],
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-non-null-assertion': 'error',
    },
  },
  structure,
  // The bus is compiled to CommonJS, and loads its optional parts with `require`: see support/load.ts.
  { files: ['libs/bus/src/**/*.ts'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  // These run for each task. V8 puts a function that is written straight into a property in its old generation,
  // which then keeps all that the function leads to until a full collection.
  {
    files: [
      'libs/bus/src/drivers/typeorm/{ambient-watch,takeover,transaction}.ts',
      'libs/bus/src/drivers/postgres/{late-start,session,sessions,transaction,transaction-watch}.ts',
      'libs/bus/src/engine/sending/*.ts',
      'libs/bus/src/engine/worker/{attempt,invoke,session,task-context,task-transaction}.ts',
    ],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector:
            ':matches(AssignmentExpression[left.type="MemberExpression"], PropertyDefinition) > :function',
          message: 'Name the function first, or bind a method.',
        },
      ],
    },
  },
  // The manual's examples import the bus by its name, as an application does.
  {
    files: ['libs/bus/test/*/examples/*.ts', 'libs/bus/test/drivers/node-test.mjs'],
    rules: { '@nx/enforce-module-boundaries': 'off' },
  },
  // These extend the workspace's configuration, which belongs to no project.
  { files: ['e2e/*/jest.config.js'], rules: { '@nx/enforce-module-boundaries': 'off' } },
  {
    files: ['**/*.spec.ts'],
    plugins: { jest },
    rules: {
      'jest/expect-expect': [
        'error',
        { assertFunctionNames: ['expect', 'expect*', '**.expect*', 'fc.assert'] },
      ],
      'jest/no-disabled-tests': 'error',
      'jest/no-focused-tests': 'error',
      'jest/valid-expect': 'error',
    },
  },
);
