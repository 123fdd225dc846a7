export const entries = ["Heron at the weir", "First frost on the top field"];
