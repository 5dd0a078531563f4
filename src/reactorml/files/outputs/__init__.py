"""What commands write: result folders and model folders."""
