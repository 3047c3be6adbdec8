// Compiles the current project's src/ to dist/. Types are checked apart, by `npm run typecheck`.
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { transformFile } from '@swc/core';

const configFile = fileURLToPath(new URL('../.swcrc', import.meta.url));
const list = async (folder, ending) =>
  (await readdir(folder, { recursive: true })).filter((file) => file.endsWith(ending));

// A library is one CommonJS build, so that `import` and `require` get the same classes, and Jest can load it.
// The annotation is how Node finds the names that an ES module may import from it.
const isCommonJs = process.argv.includes('--commonjs');
const format = isCommonJs ? { module: { type: 'commonjs', exportInteropAnnotation: true } } : {};

// The bus requires these. A service's ES modules would import a second copy of each, and the two take 8 MB.
const shared = process.argv.includes('--service') ? ['zod', 'luxon'] : [];
const withShared = (code, output) =>
  code.replace(/^(import .* from )'(\w+)';$/gm, (line, start, name) =>
    shared.includes(name) ? `${start}'./${'../'.repeat(output.split(sep).length - 1)}${name}.cjs';` : line,
  );

await mkdir('dist', { recursive: true });
if (isCommonJs) await writeFile('dist/package.json', '{ "type": "commonjs" }\n');
for (const name of shared) await writeFile(`dist/${name}.cjs`, `module.exports = require('${name}');\n`);
// Files are replaced one by one, so that a stack that is running from dist/ can still restart a child.
const stale = new Set(await list('dist', '.js'));
await Promise.all(
  (await list('src', '.ts')).map(async (source) => {
    const output = source.replace(/\.ts$/, '.js');
    stale.delete(output);
    const { code, map } = await transformFile(join('src', source), {
      configFile,
      sourceMaps: true,
      ...format,
    });
    await mkdir(dirname(join('dist', output)), { recursive: true });
    // A map inside the file would stay in the memory of every process that loads it.
    await writeFile(join('dist', `${output}.map`), map);
    const text = withShared(code, output);
    await writeFile(join('dist', output), `${text}\n//# sourceMappingURL=${basename(output)}.map\n`);
  }),
);
await Promise.all(
  [...stale].flatMap((file) => [file, `${file}.map`]).map((file) => rm(join('dist', file), { force: true })),
);
