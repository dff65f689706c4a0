// What the dialogs have in common.

export function showProblem(container, message = "") {
  container.querySelector(".problem").textContent = message;
}

/** Opens the dialog. Submitting runs `work` once, and closes it or shows what went wrong. */
export function openForm(dialog, work) {
  let working = false;
  dialog.querySelector("form").onsubmit = async (event) => {
    event.preventDefault();
    if (working) return;
    working = true;
    try {
      await work();
      dialog.close();
    } catch (error) {
      showProblem(dialog, error.message);
    }
    working = false;
  };
  showProblem(dialog);
  dialog.showModal();
}

for (const button of document.querySelectorAll("[data-closes]")) {
  button.onclick = () => button.closest("dialog").close();
}
