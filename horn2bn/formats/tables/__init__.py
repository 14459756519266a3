"""Files, data frames, columns and rows <-> `Table`, for facts and for cases alike."""
