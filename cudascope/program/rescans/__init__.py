"""Works out which of the last scan's results the changes since then leave valid."""
