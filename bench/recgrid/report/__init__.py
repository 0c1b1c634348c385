"""From stored cells to tables, a verdict, charts and a page."""
