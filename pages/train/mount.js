// Streamlit inlines this file and calls it after each run. The figures are served as modules.

export default function mount({ data, parentElement }) {
  const base = new URL(`.${data.staticUrl}`, location.href).href;
  import(`${base}/train/board.js`).then(
    ({ TrainBoard }) => {
      parentElement.board ??= new TrainBoard(parentElement);
      parentElement.board.update(data.figures);
    },
    () => (parentElement.textContent = "The figures could not be loaded. Reload the page."),
  );
}
