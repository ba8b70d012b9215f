// Choosing an episode, and playing it.

const KEY_STEPS = { ArrowRight: 0.1, ArrowUp: 0.1, ArrowLeft: -0.1, ArrowDown: -0.1, PageUp: 1, PageDown: -1 }; // s

function describe(episode, bodies) {
  for (const name of ["outcome", "reaction", "also", "fault"]) byId(name).textContent = episode[name];
  byId("also").hidden = !episode.also;
  byId("fault").hidden = !episode.fault;
  byId("now-careful").parentElement.hidden = !episode.ghost;
  for (const name of ["difference", "fails", "passes"]) byId(name).hidden = !episode.passing;
  byId("now-passing").parentElement.hidden = !episode.passing;
  byId("difference").textContent = episode.passing ? `Beside it is a similar episode that passes. ${episode.contrast.difference}` : "";
  byId("other-name").textContent = bodies[episode.focus].kind;
  byId("carla").hidden = !episode.carla.length;
  byId("checks").replaceChildren(
    ...episode.carla.map(({ result, details, video }) => {
      const row = byId("check").content.cloneNode(true);
      row.querySelector("b").textContent = result;
      row.querySelector("span").textContent = details;
      Object.assign(row.querySelector("a"), video ? { href: video } : { hidden: true });
      return row;
    }),
  );
  byId("commands").replaceChildren(
    ...episode.commands.map(([label, command]) => {
      const row = byId("command").content.cloneNode(true);
      row.querySelector(".label").textContent = label;
      // A box for each word, or lines would break at the hyphens of an option.
      const words = command.split(" ").map((textContent) => Object.assign(document.createElement("span"), { textContent }));
      row.querySelector("code").append(...words.flatMap((word) => [" ", word]).slice(1));
      return row;
    }),
  );
}

async function startPlayer(run) {
  const [button, scrubber, list] = ["play", "scrubber", "episode"].map(byId);
  const radios = [...document.getElementsByName("listing")];
  const [scene, contrast] = ["scene", "contrast"].map((name) => new Scene(byId(name), run));
  const timeline = new Timeline(byId("signals"), scrub);
  let episode, listed, animation;
  let time = 0;

  function seek(wanted) {
    time = Math.min(Math.max(wanted, 0), endOf(episode));
    scrubber.value = time;
    scrubber.ariaValueText = byId("clock").textContent = `${time.toFixed(1)} s`;
    scene.draw(time);
    if (episode.passing) contrast.draw(time);
    timeline.draw(time);
  }

  function pause() {
    animation = cancelAnimationFrame(animation);
    button.textContent = "Play";
  }

  function scrub(wanted) {
    pause();
    seek(wanted);
  }

  function play() {
    const began = performance.now() - 1000 * (time < endOf(episode) - 0.01 ? time : 0);
    const advance = () => {
      seek((performance.now() - began) / 1000);
      if (time < endOf(episode)) animation = requestAnimationFrame(advance);
      else pause();
    };
    button.textContent = "Pause";
    advance();
  }

  // One episode can break several rules, and each finding shows its own.
  const viewOf = (number, { finding }) => ({ ...run.episodes[number], ...run.episodes[number].byFinding[finding] });

  function listEpisodes(listing) {
    const options = listing.episodes.map((number) => new Option(viewOf(number, listing).label, number));
    const missing = listing.stored - listing.episodes.length;
    if (missing) options.push(Object.assign(new Option(`${missing} more in episodes.parquet`), { disabled: true }));
    list.replaceChildren(...options);
    listed = listing;
  }

  // An episode is shown where its outcome can be seen: a near miss at its closest, a violation as it ends.
  function show(number) {
    const holds = (index) => run.lists[index]?.episodes.includes(number);
    const chosen = radios.findIndex((radio) => radio.checked);
    const index = holds(chosen) ? chosen : run.lists.findIndex((_, each) => holds(each));
    radios[index].checked = true;
    if (listed !== run.lists[index]) listEpisodes(run.lists[index]);
    list.value = number;
    episode = viewOf(number, listed);
    episode.passing = episode.contrast && viewOf(episode.contrast.episode, listed);
    describe(episode, run.bodies);
    scrubber.max = endOf(episode).toFixed(2);
    scene.show(episode);
    if (episode.passing) contrast.show(episode.passing);
    const drawn = timeline.show(episode);
    scrub(episode.opensAt ?? Infinity);
    return drawn;
  }

  function choose(number) {
    show(number);
    history.replaceState(null, "", `#episode-${number}`);
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    seek(0);
    play();
  }

  const linked = () => Number(location.hash.match(/^#episode-(\d+)$/)?.[1]);
  const reveal = () => byId("scene").scrollIntoView({ block: "nearest" });
  const step = (by) => choose(listed.episodes.at((list.selectedIndex + by) % listed.episodes.length));
  for (const radio of radios) {
    radio.onclick = ({ detail: clicks }) => {
      choose(run.lists[radio.value].episodes[0]);
      if (clicks) reveal(); // the keyboard's focus should stay in sight
    };
  }
  list.onchange = () => choose(Number(list.value));
  byId("previous").onclick = () => step(-1);
  byId("next").onclick = () => step(1);
  button.onclick = () => (animation ? pause() : play());
  scrubber.oninput = () => scrub(scrubber.value === scrubber.max ? Infinity : scrubber.valueAsNumber);
  scrubber.onkeydown = (event) => {
    if (event.key === " ") button.click();
    else if (event.key in KEY_STEPS) scrub(time + KEY_STEPS[event.key]);
    else return;
    event.preventDefault();
  };
  document.addEventListener("episode", ({ detail: number }) => {
    if (!(number in run.episodes)) return;
    choose(number);
    byId("player").scrollIntoView();
  });
  addEventListener("hashchange", () => linked() in run.episodes && show(linked()));
  addEventListener("resize", () => seek(time));

  const drawn = show(linked() in run.episodes ? linked() : run.lists[0].episodes[0]);
  document.body.dataset.ready = "scene";
  await drawn;
  document.body.dataset.ready = "player";
}
