"""The functions that `benchlock` exports, a file for each. The commands are layers over them."""
