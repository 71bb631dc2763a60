// Streamlit inlines this file and calls it after each run. The sheet itself is served as modules.

function loadStyle(href) {
  return new Promise((onload, onerror) =>
    document.head.append(
      Object.assign(document.createElement("link"), { rel: "stylesheet", href, onload, onerror }),
    ),
  );
}

export default function mount({ data, parentElement, setStateValue }) {
  // "Next" stands at the foot of a lesson, and the next one should open at its top.
  if (window.gradviewLesson !== data.lesson)
    parentElement.closest('[data-testid="stMain"]')?.scrollTo(0, 0);
  window.gradviewLesson = data.lesson;
  const base = new URL(`.${data.staticUrl}`, location.href).href;
  window.gradviewLessonStyle ??= loadStyle(`${base}/lessons/sheet.css`);
  Promise.all([import(`${base}/lessons/sheet.js`), window.gradviewLessonStyle]).then(
    ([{ Sheet }]) => {
      parentElement.sheet ??= new Sheet(parentElement, data);
      parentElement.sheet.update(data, (typed) => setStateValue("typed", typed));
    },
    () => (parentElement.textContent = "The figure could not be loaded. Reload the page."),
  );
}
