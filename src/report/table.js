// Filters the P-positions and draws one page of them, so the document stays small however many
// there are.
"use strict";

/** @typedef {{gcd: number, kind: string, rule: string, verified: boolean}} Class */
/** @typedef {number[]} Row The place of a position's class, then its generators. */

const PAGE_SIZE = 25;

/** @type {(id: string) => any} */
const element = (id) => document.getElementById(id);

/** @type {(count: number) => string} */
const showCount = (count) => count.toLocaleString("en");

/** @type {{classes: Class[], rows: Row[]}} */
const { classes, rows } = JSON.parse(element("data").textContent);

/** @type {Row[]} */
let matches = rows;
/** @type {number[]} */
let wanted = [];
let page = 1;

/**
 * The words of a position, written in any of the usual ways.
 * @param {string} text
 * @returns {string[]}
 */
function tokens(text) {
  const plain = text.replace(/[！-～]/g, (wide) => wide.normalize("NFKC"));
  const parts = plain.replace("NumericalSemigroup", "").split(/[\s,;、\\{}[\]()<>⟨⟩〈〉"']+/);
  return parts.filter((part) => part !== "");
}

/** @returns {void} */
function filter() {
  const words = tokens(element("query").value);
  const bad = words.find((word) => !/^[0-9]+$/.test(word));
  wanted = [...new Set(words.map(Number))];
  const fields = /** @type {const} */ (["gcd", "kind", "verified"]);
  const allowed = classes.map((group) =>
    fields.every((field) => ["", String(group[field])].includes(element(field).value)),
  );
  matches = bad ? [] : rows.filter((row) => allowed[row[0]] && wanted.every((n) => row.includes(n, 1)));

  // The very position asked for comes first.
  const exact = matches.findIndex((row) => row.length === wanted.length + 1);
  if (exact > 0) matches.unshift(...matches.splice(exact, 1));

  const verified = matches.filter((row) => classes[row[0]].verified).length;
  element("count").textContent = bad
    ? `“${bad}” is not a whole number.`
    : `${showCount(matches.length)} of ${showCount(rows.length)}: ${showCount(verified)} verified, ` +
      `${showCount(matches.length - verified)} found but not verified.`;
  turnTo(1);
}

/**
 * @param {number} number
 * @returns {void}
 */
function turnTo(number) {
  const pages = Math.max(1, Math.ceil(matches.length / PAGE_SIZE));
  page = Math.min(Math.max(Math.floor(number) || 1, 1), pages);
  const shown = matches.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  element("rows").innerHTML =
    shown.map(draw).join("") ||
    '<tr><td colspan="5" class="note">Nothing matches. A position that is not listed may still be P.';
  element("page").value = page;
  element("page").max = pages;
  element("pages").textContent = showCount(pages);
  element("previous").disabled = page === 1;
  element("next").disabled = page === pages;
}

/**
 * @param {Row} row
 * @returns {string}
 */
function draw([place, ...generators]) {
  const { gcd, kind, rule, verified } = classes[place];
  const numbers = generators.map((n) => (wanted.includes(n) ? `<mark>${n}</mark>` : n));
  const status = verified
    ? '<span class="badge verified">✓ verified</span>'
    : '<span class="badge found">* found, not verified</span>';
  return `<tr><td class="position">{${numbers.join(",<wbr>")}}<td>${gcd}<td>${kind}<td>${rule}<td>${status}`;
}

for (const field of /** @type {const} */ (["gcd", "kind"])) {
  const values = [...new Set(classes.map((group) => String(group[field])))];
  values.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  element(field).append(...values.map((value) => new Option(value)));
}
element("filters").addEventListener("input", filter);
element("filters").addEventListener("submit", (/** @type {Event} */ event) => event.preventDefault());
element("previous").addEventListener("click", () => turnTo(page - 1));
element("next").addEventListener("click", () => turnTo(page + 1));
element("page").addEventListener("change", () => turnTo(Number(element("page").value)));
// Going back to the page restores the filters without an input event.
window.addEventListener("pageshow", filter);
