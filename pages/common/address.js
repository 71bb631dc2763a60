// Streamlit inlines this file and calls it after each run, with the parameters that the URL needs.

export default function address({ data }) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(data)) {
    if (value === null) url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  history.replaceState(history.state, "", url);
}
