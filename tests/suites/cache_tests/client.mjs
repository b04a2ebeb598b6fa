// node client.mjs SUITE_FOLDER PROXY_URL
// Runs http-cache-tests, and prints the verdicts on its required and optimal tests as JSON.
import { createRequire } from 'node:module'
import { setTimeout as sleep } from 'node:timers/promises'

const [folder, proxy] = process.argv.slice(2)
const load = path => import(`${folder}/${path}.mjs`)
const fetch = createRequire(`${folder}/`)('node-fetch')
const config = await load('client/config')
const { makeCacheTest, testResults } = await load('client/test')
const { determineTestResult } = await load('lib/display')
const groups = [...(await load('tests/index')).default, (await load('tests/surrogate-control')).default]

// Many tests need an answer within a lifetime of a second or two. So they start one by one rather than in
// the suite's bursts, and a failure is tried again if, and only if, the machine stalled meanwhile.
const spacingMs = 50
const stallMs = 250
const attempts = 3
let stalls = 0

async function timedFetch (url, options) {
  const start = performance.now()
  try {
    return await fetch(url, options)
  } finally {
    if (performance.now() - start > stallMs) ++stalls
  }
}

async function run (test, position) {
  await sleep(position * spacingMs)
  for (let attempt = 0; attempt < attempts; ++attempt) {
    const stallsBefore = stalls
    delete testResults[test.id]
    await makeCacheTest(structuredClone(test))
    if (testResults[test.id] === true || stalls === stallsBefore) return
  }
}

// As on the suite's results page, a test passes only if those that it depends on do.
function verdict (test) {
  const [, , symbol] = determineTestResult(groups, test.id, testResults)
  const reason = testResults[test.id][1] ?? `It depends on ${test.depends_on}`
  return { id: test.id, group: test.group, kind: test.kind ?? 'required', failure: symbol === '✅' ? null : reason }
}

config.setFetch(timedFetch)
config.setBaseUrl(proxy)
const tests = groups
  .flatMap(group => group.tests.map(test => ({ ...test, group: group.id })))
  .filter(test => !test.browser_only)
await Promise.all(tests.map(run))
console.log(JSON.stringify(tests.filter(test => test.kind !== 'check').map(verdict)))
