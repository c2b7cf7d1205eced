// The list of a run's events. A click goes to the step that follows one.

const LISTED_EVENTS = 100;

class EventList {
  constructor(session) {
    this.session = session;
    this.listed = null;
  }

  show() {
    const { session } = this;
    const { events, eventCount } = session.events;
    if (events === this.listed) return;
    this.listed = events;
    const entries = events.slice(0, LISTED_EVENTS).map(([name, time]) => {
      const onclick = () => session.seek(session.stepAt(time, true));
      return html("button", { onclick }, `${name} at t = ${number(time, 7)}`);
    });
    const more = eventCount - entries.length;
    $("events").hidden = eventCount === 0;
    $("event-list").replaceChildren(...entries, more ? html("small", {}, `and ${more} more`) : "");
  }
}
