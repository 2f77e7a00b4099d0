/* All of libnvidia-ml that UCX's CUDA module needs in order to load. */
const char *nvmlErrorString(int result)
{
    (void)result;
    return "the stand-in has no management library";
}
