// Chart.js is loaded as a classic script, and distributions ship it without its types.
declare const Chart: any;

// An object from the API. `dcprof schema` defines the fields; null means not measured.
type Row = Record<string, any>;

interface Profile extends Row {
  job: Row;
  totals: Row;
  quality: Row;
  findings: Row[];
  steps: Row[];
  nodes: Row[];
  launches: Row[];
  ranks: Row[];
  links: Row[];
  series: Row[];
  mounts: Row[];
  // A profile that an earlier release stored lacks these.
  scripts?: Row[];
  concurrency?: Row[];
}

type Child = Node | string | number | null | undefined | false | Child[];
type Format = (value: number) => string;

interface Column {
  title: string;
  value: (row: Row) => any;
  // Numbers have a format; text may have a view.
  format?: Format;
  view?: (row: Row) => Child;
}
