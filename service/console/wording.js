// The service's advice names API options. Here it names the console's controls instead.

const CONTROLS = [
  [/name it in `features`/g, "choose “Use anyway”"],
  [/name it in `exclude`/g, "choose “Leave out”"],
  [/name the column in `categorical` or `exclude`/g, "choose “Use as categories” or “Leave out”"],
  [/in `inputs\.[^`]+\.missing_values`/g, "under “Missing codes”"],
  [/Set `positive` to/g, "Tick"],
  [/list (those that count as the event) in `positive`/g, "tick $1"],
  [/Set `decimal` to "\." or ","/g, "Choose the decimal mark under “File format”"],
  [/Name the emptiest columns in `exclude`.*"impute"/g, "Leave out the emptiest columns, or impute"],
];

export const reworded = (message) =>
  CONTROLS.reduce((text, [advice, control]) => text.replace(advice, control), message);
