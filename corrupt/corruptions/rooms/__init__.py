"""The physics of rectangular rooms: positions, materials, image sources and decay."""
