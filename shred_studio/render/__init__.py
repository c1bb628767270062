"""One renderer for the window, figures and videos. It needs no display, torch or Taichi."""
