// Pointing at cells fills in their address, which can also be typed.
{
  const form = document.querySelector("#pointing");
  const fields = [...form.querySelectorAll("[data-points]")];
  const cells = [...form.querySelectorAll("td[data-cell]")];
  let field, start;

  const corner = (address) => {
    const [, letters, row] = address.match(/^([A-Z]+)(\d+)$/) ?? [];
    return letters && { column: [...letters].reduce((n, c) => 26 * n + c.charCodeAt(0) - 64, 0), row: +row, letters };
  };
  const within = (value, one, other) => Math.min(one, other) <= value && value <= Math.max(one, other);

  function outline() {
    const areas = field.value.toUpperCase().split(",").map((area) => area.trim().split(":").map(corner));
    for (const cell of cells) {
      const { row, column } = corner(cell.dataset.cell);
      const covers = ([a, b = a]) => a && within(row, a.row, b.row) && within(column, a.column, b.column);
      cell.classList.toggle("pointed", areas.some(covers));
    }
  }

  function choose(input) {
    field = input;
    for (const each of fields) each.classList.toggle("pointing", each === input);
    outline();
  }

  function extend(cell) {
    const end = cell.dataset.last ?? cell.dataset.cell;
    field.value = start.kept + (start.cell === end ? end : `${start.cell}:${end}`);
    outline();
  }

  for (const input of fields) {
    input.addEventListener("focus", () => choose(input));
    input.addEventListener("input", outline);
  }
  for (const cell of cells) {
    cell.addEventListener("mousedown", (event) => {
      if (!field || event.button) return;
      event.preventDefault();
      const kept = (event.ctrlKey || event.metaKey) && field.value ? `${field.value},` : "";
      if (!event.shiftKey || start?.field !== field) start = { cell: cell.dataset.cell, kept, field };
      extend(cell);
    });
    cell.addEventListener("mouseenter", (event) => event.buttons === 1 && start?.field === field && field && extend(cell));
  }
}
