// Controls post their `data-body` to `data-post`, and then show the page `data-next`, or this one.

const undoable = []; // For each of this tab's answers, how to take it back.
let isBusy = false;

async function request(url, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(url, body && post).catch(() => {
    throw new Error("the server does not answer. Start it again, and then repeat this");
  });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response.text();
}

async function show(url) {
  const page = new DOMParser().parseFromString(await request(url), "text/html");
  document.querySelector("main").replaceWith(page.querySelector("main"));
  if (document.querySelector(".answering")) scrollTo(0, 0);
  history.replaceState(null, "", new URL(url, location).pathname === "/" ? "/" : url);
}

async function undo() {
  if (!undoable.length) throw new Error("there is nothing to undo in this tab. See Answers");
  const { post, body, url } = undoable.at(-1);
  if (post) await request(post, body);
  undoable.pop();
  await show(url);
}

async function act(control) {
  const { post, next } = control.dataset;
  const body = post && { ...JSON.parse(control.dataset.body), ...(control.name && { [control.name]: control.value }) };
  const shown = control.closest(".answering")?.dataset;
  if (post) await request(post, body);
  if (shown) undoable.push({ post, body: { ...body, label: JSON.parse(shown.answer) }, url: shown.url });
  await show(next || location.href);
}

// Nothing is taken while a request is under way, so an answer is always of the pair on the screen.
async function run(control) {
  if (isBusy || !control) return;
  const error = document.querySelector("#error");
  document.body.ariaBusy = isBusy = true;
  try {
    await (control.id === "undo" ? undo() : act(control));
    error.textContent = "";
  } catch (fault) {
    error.textContent = `That did not work: ${fault.message}.`;
  }
  document.body.ariaBusy = isBusy = false;
}

addEventListener("click", (event) => run(event.target.closest("button[data-key]")));
addEventListener("change", (event) => run(event.target.closest("select[data-post]")));
addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  run(document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`));
});
