# SIFT keypoints and descriptors for every frame, recorded in one file for each source.
stages:
  gray:     {type: grayscale, input: frame}
  features: {type: sift, input: gray}
sinks:
  archive:  {type: record, input: features}
