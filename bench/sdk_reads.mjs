// Times a read by the SDK and by fetch, by turns, for the row `sdk`. It prints nanoseconds.
import { Errand } from "../sdk/typescript/dist/index.js";

const [provider, token, proof, runs] = process.argv.slice(2);
const errand = new Errand();
const reads = {
  sdk: async () => (await errand.exec("github.repos.get", { params: { owner: "octo", repo: "hello" } })).data,
  direct: async () =>
    (await fetch(`${provider}/repos/octo/hello`, { headers: { Authorization: `Bearer ${token}` } })).json(),
};
const times = { sdk: [], direct: [] };
// As many rounds again come first, since fetch is slow until it has been compiled.
for (let round = -Number(runs); round < Number(runs); round++) {
  for (const name of round % 2 ? ["sdk", "direct"] : ["direct", "sdk"]) {
    const began = process.hrtime.bigint();
    const data = await reads[name]();
    const took = Number(process.hrtime.bigint() - began);
    if (data.name !== proof) throw new Error(`${name} gave ${JSON.stringify(data)}`);
    if (round >= 0) times[name].push(took);
  }
}
console.log(JSON.stringify(times));
