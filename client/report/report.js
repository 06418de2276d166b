// The filter and the copy buttons. The page reads well without them.
'use strict';

const add = (parent, tag, properties) =>
    parent.appendChild(Object.assign(document.createElement(tag), properties));

const nav = document.querySelector('nav');
const search = add(nav, 'input', {
  type: 'search',
  placeholder: 'Filter by host, case, version or reason',
  ariaLabel: 'Filter',
});
const label = add(nav, 'label');
const onlyProblems = add(label, 'input', {type: 'checkbox'});
label.append(' Only problems');
const status = add(nav, 'output', {className: 'muted'});

const entries = [...document.querySelectorAll('[data-hosts]')].map(element => {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  let text = '';
  while (texts.nextNode()) text += ' ' + texts.currentNode.data;
  return {element, text: text.toLowerCase(), hosts: element.dataset.hosts.toLowerCase().split(' ')};
});
const rows = entries.filter(entry => entry.element.matches('tr'));
const allHosts = new Set(rows.flatMap(row => row.hosts));
const squares = [...document.querySelectorAll('.squares i')];

// A host's whole name finds that host alone: gpu1 is not gpu10.
function matches(entry, word) {
  if (allHosts.has(word)) return entry.hosts.includes(word) || entry.hosts[0] === '*';
  return entry.text.includes(word) || entry.hosts.some(host => host.includes(word));
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const entry of entries) {
    entry.element.hidden = !words.every(word => matches(entry, word)) ||
        (onlyProblems.checked && !entry.element.matches('.bad, .warning'));
  }
  for (const section of document.querySelectorAll('section')) {
    section.hidden = !section.querySelector('[data-hosts]:not([hidden])');
  }
  const shown = new Set(rows.filter(row => !row.element.hidden).flatMap(row => row.hosts.filter(
      host => words.every(word => matches({text: row.text, hosts: [host]}, word)))));
  for (const square of squares) square.classList.toggle('dim', !shown.has(square.title.toLowerCase()));
  const count = entries.filter(entry => !entry.element.hidden).length;
  status.value = count === entries.length ? '' : `${count} of ${entries.length} shown`;
}

nav.addEventListener('input', filter);
document.querySelector('.squares')?.addEventListener('click', ({target}) => {
  if (!target.title) return;
  search.value = search.value === target.title ? '' : target.title;
  filter();
});

for (const button of document.querySelectorAll('.command button')) {
  button.hidden = !navigator.clipboard;
  button.addEventListener('click', async () => {
    await navigator.clipboard.writeText(button.previousSibling.textContent);
    button.textContent = 'Copied';
  });
}

// report.html#gpu017 opens on that host.
search.value = decodeURIComponent(location.hash.slice(1));
filter();
