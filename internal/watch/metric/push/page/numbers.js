// Figures are added and shown as BigInts in units of their last place. Floats only size the bars.

export const isNumber = column => column.kind === "integer" || column.kind === "decimal";

export const unitsOf = value => value === null ? null : BigInt(String(value).replace(".", ""));

export const size = units => units < 0n ? -units : units;

const format = new Intl.NumberFormat(undefined, {numberingSystem: "latn"}), point = format.format(1.5).slice(1, -1);

// spell rounds half away from zero.
export function spell(units, scale, places) {
  const dropped = 10n ** BigInt(scale - places), one = 10n ** BigInt(places);
  const rounded = (size(units) + dropped / 2n) / dropped;
  const fraction = places ? point + String(rounded % one).padStart(places, "0") : "";
  return (units < 0n && rounded ? "−" : "") + format.format(rounded / one) + fraction;
}

// placesFor shortens the long fractions of averages and ratios, by the largest in their column.
export function placesFor(scale, largest) {
  if (scale <= 4) return scale;
  return largest >= 10n ** BigInt(scale + 1) ? 2 : 4;
}
