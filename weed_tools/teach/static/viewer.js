// A picture that zooms and pans, by mouse or fingers, and tells a tap from a drag.

const MOST_ZOOM = 12;
const TAP_SLACK = 8; // px

export class Viewer {
  #zoom = 1;
  #centre = { x: 0.5, y: 0.5 };
  #aspect = 16 / 9;
  #pointers = new Map();
  #tap = null;

  /** `onTap` gets a place in shares of the picture. */
  constructor(stage, sheet, onTap) {
    Object.assign(this, { stage, sheet });
    new ResizeObserver(() => this.#lay()).observe(stage);
    stage.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)), this.#point(event));
    }, { passive: false });
    stage.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      stage.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, this.#point(event));
      this.#tap = this.#pointers.size === 1 ? this.#point(event) : null;
    });
    stage.addEventListener("pointermove", (event) => this.#move(event));
    stage.addEventListener("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    stage.addEventListener("pointerup", (event) => {
      if (!this.#pointers.delete(event.pointerId) || !this.#tap) return;
      const place = this.#place(this.#tap);
      if (Math.min(place.x, place.y) >= 0 && Math.max(place.x, place.y) <= 1) onTap(place);
    });
  }

  show(aspect, centre = { x: 0.5, y: 0.5 }, zoom = 1) {
    [this.#aspect, this.#centre, this.#zoom] = [aspect, { x: centre.x, y: centre.y }, zoom];
    this.stage.style.aspectRatio = aspect;
    this.#lay();
  }

  /** The picture stays still at `point`, in px from the stage's middle. */
  zoomBy(factor, point = { x: 0, y: 0 }) {
    const place = this.#place(point);
    this.#zoom = Math.min(Math.max(this.#zoom * factor, 1), MOST_ZOOM);
    this.#hold(place, point);
  }

  /** On the screen, in px. */
  distance(first, second) {
    const { width, height } = this.#size();
    return Math.hypot((first.x - second.x) * width, (first.y - second.y) * height);
  }

  #move(event) {
    const [before, now] = [this.#pointers.get(event.pointerId), this.#point(event)];
    if (!before || (this.#tap && apart(this.#tap, now) < TAP_SLACK)) return;
    this.#tap = null;
    const other = [...this.#pointers.values()].find((point) => point !== before);
    this.#pointers.set(event.pointerId, now);
    if (other) this.zoomBy(apart(now, other) / Math.max(apart(before, other), 1), other);
    else this.#hold(this.#place(before), now);
  }

  #size() {
    const width = Math.min(this.stage.clientWidth, this.stage.clientHeight * this.#aspect) * this.#zoom;
    return { width, height: width / this.#aspect };
  }

  #point(event) {
    const { left, top, width, height } = this.stage.getBoundingClientRect();
    return { x: event.clientX - left - width / 2, y: event.clientY - top - height / 2 };
  }

  #place(point) {
    const { width, height } = this.#size();
    return { x: this.#centre.x + point.x / width, y: this.#centre.y + point.y / height };
  }

  #hold(place, point) {
    const { width, height } = this.#size();
    this.#centre = { x: place.x - point.x / width, y: place.y - point.y / height };
    this.#lay();
  }

  #lay() {
    const { width, height } = this.#size();
    const offset = (axis, size, room) => {
      const margin = Math.min(room / size / 2, 0.5);
      this.#centre[axis] = Math.min(Math.max(this.#centre[axis], margin), 1 - margin);
      return `${room / 2 - this.#centre[axis] * size}px`;
    };
    const [left, top] = [offset("x", width, this.stage.clientWidth), offset("y", height, this.stage.clientHeight)];
    Object.assign(this.sheet.style, { left, top, width: `${width}px`, height: `${height}px` });
  }
}

const apart = (first, second) => Math.hypot(first.x - second.x, first.y - second.y);
