#pragma once

#include "stages/operations.h"

namespace skysift {

// The kernels that are written for the CPU; each picks its instructions when it is called.
void run_on_cpu(const DenseFlow& op, int frames);
void run_on_cpu(const FrameToColor& op, int frames);
void run_on_cpu(const ImageToYuv& op, int frames);
void run_on_cpu(const Census& op, int frames);
void run_on_cpu(const Match& op, int frames);
void run_on_cpu(const MeasureScale& op, int frames);
void run_on_cpu(const Motion& op, int frames);
void run_on_cpu(const Convolve& op, int frames);
void run_on_cpu(const InvertField& op, int frames);
void run_on_cpu(const Octaves& op, int frames);
void run_on_cpu(const ReadPlane& op, int frames);
void run_on_cpu(const Remap& op, int frames);
void run_on_cpu(const Resize& op, int frames);
void run_on_cpu(const retarget::CoherentSeams& op, int frames);
void run_on_cpu(const retarget::ExactSeams& op, int frames);
void run_on_cpu(const retarget::Resample& op, int frames);
void run_on_cpu(const Sift& op, int frames);
void run_on_cpu(const Stabilize& op, int frames);
void run_on_cpu(const SurveyCells& op, int frames);
void run_on_cpu(const Stereo& op, int frames);
void run_on_cpu(const Draw& op, int frames);
void run_on_cpu(const UpsampleField& op, int frames);

}  // namespace skysift
