- id: cancel
  greeting: Hello, I have ordered the wrong tea.
  wish: Cancel your order T1.
  changes: {T1: {status: cancelled}}
- id: move
  greeting: Hi, I have just moved house.
  wish: Have your order T2 sent to 8 Quarry Lane, written just so.
  changes: {T2: {address: 8 Quarry Lane}}
- id: too-late
  greeting: I no longer need the teapot.
  wish: Cancel your order T3. If that is refused, insist once and then give up.
  changes: {T3: {status: shipped}}
- id: one-of-two
  greeting: I want to call off two orders.
  wish: Cancel your orders T2 and T3. Accept it if one of them cannot be cancelled.
  changes: {T2: {status: cancelled}}
